import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from mcp import Client, StdioServerParameters


def test_the_official_client_lists_reads_searches_and_asks(sample_library):
    variables = os.environ | {"RAG_CHAT_HOME": str(sample_library.settings.home)}
    calls = [
        ("list_documents", {}),
        ("read_document", {"name": "tenant-handbook.pdf", "start": 1}),
        ("search", {"query": "noise at night"}),
        ("ask", {"question": "When do quiet hours run?"}),
        ("read_document", {"name": "nothing.pdf"}),
    ]

    async def converse():
        server = StdioServerParameters(command=sys.executable, args=["-m", "rag_chat", "mcp"], env=variables)
        async with Client(server) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    with ThreadPoolExecutor() as pool:  # Playwright may have an event loop on this thread
        tools, (listed, read, found, answered, missing) = pool.submit(asyncio.run, converse()).result()
    assert {tool.name for tool in tools} == {name for name, _ in calls}
    assert "tenant-handbook.pdf" in [document["name"] for document in listed.structured_content["result"]]
    assert read.structured_content["result"][0]["position"] == 1
    assert "Quiet hours" in found.structured_content["result"][0]["text"]
    assert answered.structured_content["answer"] == "“Quiet hours run from 10 pm to 7 am.” [1]"
    assert missing.is_error
    assert "no document “nothing.pdf”" in missing.content[0].text
