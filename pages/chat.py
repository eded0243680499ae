from rag_chat.ui import chat_page

chat_page.show()
