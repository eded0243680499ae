import asyncio
from concurrent.futures import ThreadPoolExecutor

from langchain_classic.chains import create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate

FOLLOW_UP = {
    "input": "How long does that last?",
    "chat_history": [HumanMessage("What does the warranty cover?"), AIMessage("The warranty covers parts and labour.")],
}


def test_the_retriever_works_inside_create_retrieval_chain(samples):
    echo = create_stuff_documents_chain(ParrotFakeChatModel(), ChatPromptTemplate([("human", "{context}")]))
    result = create_retrieval_chain(samples.retriever(), echo).invoke(FOLLOW_UP)
    best = result["context"][0]
    assert "The warranty lasts two years" in best.page_content
    assert best.metadata["source"] == "espresso-machine-manual.md"
    assert "warranty" in best.metadata["query"]
    assert result["answer"].startswith(best.page_content)


def test_the_chain_returns_the_answer_with_its_snippets(samples):
    result = samples.chain().invoke(FOLLOW_UP)
    assert "two years" in result["answer"]
    (cited,) = [document for document in result["context"] if document.metadata["cited"]]
    start, end = cited.metadata["spans"][0]
    assert "two years" in cited.page_content[start:end]


def test_the_chain_streams_a_sentence_at_a_time(samples):
    pieces = [chunk["answer"] for chunk in samples.chain().stream({"input": "Can I keep a cat?"}) if "answer" in chunk]
    assert pieces == ["Yes. [1]", " “Tenants may keep one cat or one dog in their flat.” [1]"]


def test_the_chain_can_be_awaited(samples):
    with ThreadPoolExecutor() as pool:  # Playwright may have a loop running in this thread
        result = pool.submit(asyncio.run, samples.chain().ainvoke(FOLLOW_UP)).result()
    assert "two years" in result["answer"]
