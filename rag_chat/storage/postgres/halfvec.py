"""pgvector's type, given and taken as the bytes that SQLite stores."""

from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Dialect, func
from sqlalchemy.types import UserDefinedType

HEADER_BYTES = 4  # of pgvector's binary form, which is big-endian


class Halfvec(UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **options: Any) -> str:
        return "halfvec"

    def bind_processor(self, dialect: Dialect) -> Any:
        return lambda stored: str(np.frombuffer(stored, "<f2").tolist())

    def column_expression(self, column: ColumnElement[bytes]) -> ColumnElement[bytes]:
        return func.halfvec_send(column, type_=self)

    def result_processor(self, dialect: Dialect, kind: object) -> Any:
        return lambda sent: np.frombuffer(sent, ">f2", offset=HEADER_BYTES).astype("<f2").tobytes()
