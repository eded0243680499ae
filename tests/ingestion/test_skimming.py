"""A long PDF can be searched before it has been read in full."""

import threading

import pytest

from rag_chat.library import Library
from rag_chat.reading.pdf.skim import MIN_PAGES, NOTE
from rag_chat.storage.work import WorkQueue
from tests.reading.pdf_builder import OTTERS, RIVER, pdf, prose, text
from tests.storage.support import eventually, states, traces

pytestmark = pytest.mark.contract


@pytest.fixture
def long_pdf():
    pages = [prose(50, 200 + 5 * number, f"{RIVER} {OTTERS}"[number:]) for number in range(MIN_PAGES)]
    pages[49] += text(50, 650, "The zqxheron nests by the weir.")
    return pdf(*pages)


@pytest.fixture
def held(monkeypatch):
    """Reading stops after the skim, until this is set."""
    released, preview = threading.Event(), WorkQueue.preview
    monkeypatch.setattr(WorkQueue, "preview", lambda *arguments: (preview(*arguments), released.wait(60)))
    yield released
    released.set()


def test_the_bare_text_is_searched_and_then_replaced(library, collection, long_pdf, held):
    job_id = collection.upload("survey.pdf", long_pdf)
    (skimmed,) = eventually(collection.documents)
    assert (skimmed.version, skimmed.notes, collection.search("zqxheron")[0].passage.page) == (0, (NOTE,), 50)
    held.set()
    assert states(collection.finish([job_id])) == [("survey.pdf", "added")]
    (read,) = collection.documents()
    assert (read.id, read.version, read.notes) == (skimmed.id, 1, ())
    assert all(passage.boxes for passage in collection.passages(read.id))
    assert library.check() == []


@pytest.mark.parametrize("action", ["cancel", "remove"])
def test_it_goes_with_its_job(collection, long_pdf, held, home, action):
    job_id = collection.upload("survey.pdf", long_pdf)
    eventually(collection.documents)
    collection.cancel([job_id]) if action == "cancel" else collection.remove("survey.pdf")
    held.set()
    assert states(collection.finish([job_id])) == [("survey.pdf", "cancelled")]
    assert (collection.documents(), traces(home, "a zqxheron")) == ([], [])


def test_a_restart_reads_it_in_full(library, collection, long_pdf, held, home, embeddings):
    job_id = collection.upload("survey.pdf", long_pdf)
    eventually(collection.documents)
    library._services.worker._stopping.set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WorkQueue, "complete", lambda *_: None)
        held.set()
        library.close()
    with Library(home, embeddings=embeddings) as reopened:
        assert states(reopened.collection().finish([job_id])) == [("survey.pdf", "added")]
        assert [document.version for document in reopened.collection().documents()] == [1]
