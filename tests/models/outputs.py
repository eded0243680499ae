"""What the models make of fixed texts."""

from langchain_core.messages import HumanMessage, SystemMessage

from rag_chat.models import catalog
from rag_chat.models.reader import claim_prompt, yes_no_prompt

NOTES = (
    "The ferry leaves Port Ellen at 7:45 and takes two hours. It does not sail in January, because of storms. "
    "A ticket costs £18.50."
)
TEXTS = [
    NOTES,
    "Dogs",
    "Item: steel; Tonnes: 52,800; Share: 79%",
    "Tickets for the boat are sold at the harbour office, and children travel free.",
    "Ünïcode, naïve café — 東京 and emoji 🙂",
    "The committee met again and argued about the budget for the new library roof. " * 40,  # past both length limits
]
QUERY = "How much is a ferry ticket?"
QUESTIONS = ["How much does a ticket cost?", "Why does the ferry not sail in January?", "Who is the captain?"]
JUDGED = [
    claim_prompt(NOTES, "The crossing takes two hours."),
    claim_prompt(NOTES, "The ferry sails all year."),
    yes_no_prompt("does the ferry leave from Port Ellen?", NOTES),
]
INSTRUCTION = "Answer from the notes, in one short sentence."
ASKED = [f"Notes: {NOTES}\n\nQuestion: {question}" for question in QUESTIONS[:2]]


def replies(model):
    return [model.invoke([SystemMessage(INSTRUCTION), HumanMessage(asked)]).text for asked in ASKED]


def outputs(models):
    return {
        "vectors": models.embed(catalog.EMBEDDER.name, TEXTS).tolist(),
        "scores": models.reranker.score(QUERY, TEXTS),
        "findings": [models.reader.find(question, NOTES) for question in QUESTIONS],
        "verdicts": [models.reader.judge(prompt) for prompt in JUDGED],
        "replies": replies(models.writer.model),
    }
