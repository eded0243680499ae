"""The few forms of query that a question can become, their SQL, and the closed database that runs it."""

import threading
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

import duckdb
import pyarrow

from rag_chat.conversation.tables.table import Column, Table

TIME_LIMIT_S = 10.0
MAX_RESULT_ROWS = 1000
# No files, network, extensions or spilling to disk, and no statement can change that.
CLOSED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "max_temp_directory_size": "0B",
    "memory_limit": "1GB",
    "default_collation": "nocase",
    "lock_configuration": True,
}

Function = Literal["count", "distinct", "share", "sum", "avg", "median", "difference"]
Order = Literal["highest", "lowest", "first", "last", "after", "before"]


class QueryError(Exception):
    """The query was refused, or ran past a limit."""


class Term(NamedTuple):
    """A condition, or something to group by."""

    sql: str
    words: str


@dataclass(frozen=True, slots=True)
class Query:
    conditions: tuple[Term, ...] = ()
    function: Function | None = None  # without one, it picks rows
    measure: Column | None = None
    group: Term | None = None
    order: Order | None = None
    limit: int = 1
    shown: Column | None = None  # of the rows that it picks
    assumed: tuple[str, ...] = ()  # what was made of words that the table lacks, in sentences for the user

    @property
    def where(self) -> str:
        return " AND ".join(condition.sql for condition in self.conditions)

    @property
    def sql(self) -> str:
        measure = name(self.measure) if self.measure else "row"
        where = f"\nWHERE {self.where}" if self.conditions else ""
        if self.function == "share":
            return f"SELECT 100 * count(*) FILTER ({self.where}) / count(*)\nFROM data"
        if self.function is None:
            return self._picking(measure, where)
        figure = {
            "count": "count(*)",
            "distinct": f"count(DISTINCT {measure})",
            "difference": f"max({measure}) - min({measure})",
        }.get(self.function, f"{self.function}({measure})")
        if not self.group:
            return f"SELECT {figure}\nFROM data{where}"
        direction = "ASC" if self.order == "lowest" else "DESC"
        grouped = f"SELECT {self.group.sql}, {figure} AS figure\nFROM data{where}\nGROUP BY 1"
        grouped += f"\nHAVING figure IS NOT NULL AND min({self.group.sql}) IS NOT NULL"
        if self.order:
            grouped += f"\nQUALIFY rank() OVER (ORDER BY figure {direction}) <= {self.limit}"
        by_time = not self.order and not self.group.sql.startswith('"')
        return f"{grouped}\nORDER BY {'1' if by_time else f'figure {direction}, 1'}"

    def _picking(self, measure: str, where: str) -> str:
        select = (
            f"SELECT row, {', '.join(map(name, dict.fromkeys(filter(None, (self.shown, self.measure)))))}\nFROM data"
        )
        if self.order in ("after", "before"):
            return f"{select}\nWHERE row IN (SELECT row {'+' if self.order == 'after' else '-'} 1 FROM data{where})"
        if self.order is None:
            return f"{select}{where}\nORDER BY row"
        order = f"{measure} {'ASC' if self.order in ('lowest', 'first') else 'DESC'}"
        ranked = f"QUALIFY {measure} IS NOT NULL AND rank() OVER (ORDER BY {order}) <= {self.limit}"
        return f"{select}{where}\n{ranked}\nORDER BY {order}, row"


def name(column: Column) -> str:
    return '"' + column.name.replace('"', '""') + '"'


def literal(value: str | float | date) -> str:
    return f"{value:.15g}" if isinstance(value, float) else "'" + str(value).replace("'", "''") + "'"


class Engine:
    """One table as `data`, with its rows numbered in `row`. Nothing else can be reached, and nothing changed."""

    def __init__(self, table: Table) -> None:
        columns = {"row": range(1, len(table.rows) + 1)} | {column.name: column.values for column in table.columns}
        self._connection = duckdb.connect(config=CLOSED)
        self._connection.from_arrow(pyarrow.table(columns)).create("data")

    def run(self, sql: str, limit: int | None = MAX_RESULT_ROWS) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The names of the result's columns, and its first rows."""
        timer = threading.Timer(TIME_LIMIT_S, self._connection.interrupt)
        timer.start()
        try:
            if [found.type for found in self._connection.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise QueryError("Only one SELECT statement is allowed.")
            result = self._connection.execute(sql)
            return [column[0] for column in result.description], result.fetchmany(limit) if limit else result.fetchall()
        except duckdb.Error as error:
            raise QueryError(str(error)) from error
        finally:
            timer.cancel()

    def close(self) -> None:
        self._connection.close()
