from rag_chat.ui import search_page

search_page.show()
