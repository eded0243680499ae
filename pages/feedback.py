from rag_chat.ui import feedback_page

feedback_page.show()
