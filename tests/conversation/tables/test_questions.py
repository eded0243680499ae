"""Questions over a CSV file, through the API."""

import pytest
from langchain_core.language_models import FakeListChatModel

from rag_chat.conversation import wording
from rag_chat.conversation.tables import query
from rag_chat.conversation.tables.query import Engine, QueryError
from rag_chat.conversation.tables.table import tables_in
from rag_chat.library import Library

INVOICES = """Invoice No,Date,Supplier,Category,Amount,Status
501,2024-01-15,Oak & Sons,Timber,"$1,200.00",Paid
502,2024-01-20,Brightlamp,Lighting,$300.50,Overdue
503,2024-02-02,Oak & Sons,Timber,$800.00,Paid
504,2024-02-17,O'Neill's,Paint,$150.00,Overdue
505,2024-03-05,Brightlamp,Lighting,"$1,500.00",Paid
506,2024-03-09,Oak & Sons,Paint,pending,Open
Total,,,,"$3,999.00",
"""


def stocked(library):
    collection = library.collection()
    collection.finish([collection.upload("invoices.csv", INVOICES.encode())])
    return collection


@pytest.fixture(scope="module")
def invoices(tmp_path_factory):
    with Library(tmp_path_factory.mktemp("invoices"), model="quick") as library:
        yield stocked(library)


@pytest.fixture
def engine(invoices):
    (table,) = tables_in(invoices.passages("invoices.csv"))
    return Engine(table)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many invoices are there?", "There are 6 rows in the table."),
        ("How many invoices are overdue?", "There are 2 rows where Status is Overdue."),
        ("How many invoices are not paid?", "There are 3 rows where Status is not Paid."),
        ("How many invoices are from O'Neill's?", "There is 1 row where Supplier is O'Neill's."),
        ("How many invoices are over $1,000?", "There are 2 rows where Amount is above $1,000."),
        ("Add up the amounts that are paid", "The total Amount is $3,500 where Status is Paid."),
        ("Which supplier has the most recent date?", "The last Supplier is Oak & Sons, going by Date."),
        ("What is the average of the Amount column?", "The average Amount is $790.10."),
        ("List all the suppliers", "Supplier is Oak & Sons, Brightlamp and O'Neill's in the 6 rows."),
        ("What is the total amount in February 2024?", "The total Amount is $950 where Date is in February 2024."),
        ("What is the average amount for timber?", "The average Amount is $1,000 where Category is Timber."),
        ("Which supplier has the most invoices?", "Oak & Sons (3) has the highest number of rows."),
        ("Which supplier has the highest total amount?", "Oak & Sons ($2,000) has the highest total Amount."),
        ("What is the largest amount?", "The highest Amount is $1,500.00 (Invoice No: 505)."),
        ("What is the status of invoice 504?", "Status is Overdue where Invoice No is 504."),
        ("How many different suppliers are there?", "There are 3 different values of Supplier in the 6 rows."),
    ],
)
def test_calculations(invoices, question, said):
    answer = invoices.ask(question)
    assert (answer.sentences[0].text, answer.kind) == (said, "computed")


def test_the_query_the_rows_and_what_was_left_out_are_shown(invoices):
    answer = invoices.ask("What is the total amount by category?")
    result, used = answer.grids
    assert result.rows == (("Timber", "$2,000"), ("Lighting", "$1,800.50"), ("Paint", "$150"))
    assert result.bars == (2000, 1800.5, 150)
    assert 'sum("Amount")' in used.sql
    assert used.total == len(answer.sources[0].spans) == 6
    assert answer.sentences[1].text.endswith("Left out: 1 total row and 1 row without a usable Amount.")


def test_grouping_by_a_column_whose_values_all_differ(invoices):
    assert len(invoices.ask("Show the total amount by invoice").grids[0].rows) == 5


def test_a_printed_total_is_given_as_printed_beside_the_sum(invoices):
    said = invoices.ask("What is the total amount?").sentences[0].text
    assert said == "The table gives $3,999.00 as the total Amount, but its rows add up to $3,950.50."


@pytest.mark.parametrize(
    "question",
    ["How many disputed invoices are there?", "How many invoices are from Zorg?", "What is the average discount?"],
)
def test_a_word_that_is_not_in_the_table_is_not_ignored(invoices, question):
    answer = invoices.ask(question)
    assert (answer.text, answer.abstained) == (wording.NO_CALCULATION, True)


def test_one_word_that_only_links_is_passed_over_aloud(invoices):
    said, note = invoices.ask("How many invoices arrived in February 2024?").sentences
    assert said.text == "There are 2 rows where Date is in February 2024."
    assert note.text.startswith("The table says nothing of “arrived”")
    assert invoices.ask("How many invoices were refunded in February 2024?").abstained


def test_every_row_of_a_long_file_counts_once_and_mixed_currencies_are_not_added(collection, add_texts):
    rows = (
        f"P{n},{'North' if n % 3 else 'South'},{'word ' * (300 if n % 50 == 0 else 1)},{'$€'[n % 2]}5"
        for n in range(300)
    )
    add_texts(parcels_csv="\n".join(["Parcel,Depot,Remark,Fee", *rows]))
    assert collection.ask("How many parcels are there?").sentences[0].text == "There are 300 rows in the table."
    assert collection.ask("How many parcels are at the South depot?").text.startswith("There are 100 rows")
    assert collection.ask("What is the average fee?").abstained


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM data",
        "SELECT 1; DROP TABLE data",
        "SET enable_external_access = true",
        "SELECT * FROM read_text('{file}')",
        "SELECT * FROM '{file}'",
        "COPY data TO '{file}'",
    ],
)
def test_queries_change_nothing_and_reach_no_file(engine, tmp_path, sql):
    file = tmp_path / "private.csv"
    file.write_text("a\n1\n")
    with pytest.raises(QueryError):
        engine.run(sql.format(file=file))
    assert engine.run("SELECT count(*) FROM data")[1] == [(6,)]
    assert file.read_text() == "a\n1\n"


def test_stacked_tables_are_not_added_together(collection, add_texts):
    add_texts(shops_csv="Year 2024,Takings\nQuay,10\nMill,20\n\nYear 2023,Takings\nQuay,1\nMill,2\n")
    tables = tables_in(collection.passages("shops.csv"))
    assert [table.columns[1].values for table in tables] == [[10, 20], [1, 2]]


def test_the_rows_used_are_saved_with_a_chat_and_erased_with_their_document(library):
    collection = stocked(library)
    chat = library.chats.start(collection, "Invoices")
    library.chats.ask(chat.id, "How many invoices are overdue?")
    library.chats.wait()
    assert library.chats.turns(chat.id)[0].answer.grids[0].rows[0][2] == "Brightlamp"
    collection.remove("invoices.csv")
    assert library.chats.turns(chat.id)[0].answer.grids == ()
    assert not any(b"Brightlamp" in file.read_bytes() for file in library.settings.home.glob("library.db*"))


def test_a_query_that_runs_on_is_ended(engine, monkeypatch):
    monkeypatch.setattr(query, "TIME_LIMIT_S", 0.1)
    with pytest.raises(QueryError, match=r"(?i)interrupt"):
        engine.run("SELECT sum(hash(range)) FROM range(1000000000000)")


def test_a_query_that_needs_too_much_memory_is_ended(invoices, monkeypatch):
    monkeypatch.setitem(query.CLOSED, "memory_limit", "30MB")
    with pytest.raises(QueryError, match="Out of Memory"):
        Engine(*tables_in(invoices.passages("invoices.csv"))).run("SELECT list(range) FROM range(50000000)")


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        (
            '```sql\nSELECT count(*) FROM data WHERE "Amount" > (SELECT avg("Amount") FROM data)\n```',
            "The query gives 3.",
        ),
        ("SELECT 42", wording.NO_CALCULATION),
        ("SELECT 4711 FROM data", wording.NO_CALCULATION),
        ("SELECT count(*) FROM data WHERE \"Status\" = 'Disputed'", wording.NO_CALCULATION),
        ("SELECT count(*) FROM data, duckdb_settings()", wording.NO_CALCULATION),
        ("DROP TABLE data", wording.NO_CALCULATION),
        ("UNKNOWN", wording.NO_CALCULATION),
    ],
)
def test_a_stronger_model_writes_the_query_and_is_checked(home, sql, said):
    with Library(home, model=FakeListChatModel(responses=[sql])) as library:
        answer = stocked(library).ask("How many invoices cost more than the average one?")
    assert answer.sentences[0].text == said
