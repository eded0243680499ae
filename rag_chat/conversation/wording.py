"""What a reply says when it is not giving an answer from the documents."""

NO_DOCUMENTS = "There is nothing to search yet. Add some documents, then ask again."
NOT_FOUND = "I couldn’t find that in your documents."
PART_NOT_FOUND = "I couldn’t find this part in your documents: {question}"
NO_SUMMARY = "I can’t summarise whole documents, because I read only a few passages. Ask about something specific."
NO_CALCULATION = "That needs a calculation over a whole table, which I can’t do. I can look up single rows."
NO_COMPARISON = "I can’t compare those, because they are not single figures in the same unit."
NO_SIMPLER = "I couldn’t put it more simply and still match the source, which says:"
UNREADABLE = "I can’t read this language well enough to answer. These are the closest words in your documents:"
NO_LANGUAGES = (
    "I couldn’t find those words, and the models that search other languages are not here. "
    "They are downloaded when this computer is online."
)
FALSE_PREMISE = "Your documents say otherwise:"
DISAGREEMENT = "Your documents give different answers."
WHICH = "Which do you mean: {options}?"
