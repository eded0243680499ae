from rag_chat.ui import documents_page

documents_page.show()
