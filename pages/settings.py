from rag_chat.ui import settings_page

settings_page.show()
