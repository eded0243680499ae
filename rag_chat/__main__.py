from rag_chat.cli.main import main

main()
