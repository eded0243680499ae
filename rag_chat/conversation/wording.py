"""What a reply says when it is not giving an answer from the documents."""

NO_DOCUMENTS = "There is nothing to search yet. Add some documents, then ask again."
NOT_FOUND = "I couldn’t find that in your documents."
PART_NOT_FOUND = "I couldn’t find this part in your documents: {question}"
NO_CALCULATION = (
    "That needs a calculation, and I couldn’t match all of the question to a table. "
    "Try it with the table’s own words for its columns and values."
)
NO_COMPARISON = "I can’t compare those, because they are not single figures in the same unit."
NO_VERDICT = "I can’t settle that between two documents. This is what each says:"
NO_SIMPLER = "I couldn’t put it more simply and still match the source, which says:"
UNREADABLE = "I can’t read this language well enough to answer. These are the closest words in your documents:"
NO_LANGUAGES = (
    "I couldn’t find those words, and the models that search other languages are not here. "
    "They are downloaded when this computer is online."
)
FALSE_PREMISE = "Your documents say otherwise:"
DISAGREEMENT = "Your documents give different answers."
WHICH = "Which do you mean: {options}?"
CORRECTION = "Your own correction, not checked against the documents"
NEAR_CORRECTION = "Your own correction for a similar question, “{}”"
FROM_DOCUMENTS = "From your documents:"

PREPARING_LANGUAGES = "Getting ready for other languages"

NO_TEXT = "No text could be read from that document."
SUMMARY = "Key points from each part of {subject}:"
SUMMARY_OF_EACH = "Key points from each of the {subject}:"
PARTIAL_SUMMARY = "This covers only the first {done} of the {all} documents. Limit the chat to the others for the rest."
DRAFT = "What your documents say about {topic}:"
DRAFT_LIMIT = "This draws on the ten closest passages, so your documents may say more."
LIST = "These passages match:"
LIST_WHOLE = "Found {found}, reading the closest passages of all {all}."
LIST_PARTIAL = (
    "Found {found}. This may not be all: I read the closest passages of {read} of the {all}, the likeliest first."
)
EACH = "What each document gives for {subject}:"
EACH_WHOLE = "I found it in {found} of the {all}."
EACH_PARTIAL = "This is partial: I read only the likeliest {read} of the {all}, and found it in {found}."
PICTURE = "It is in {place}:"
PICTURE_SEEN = "The model saw the page, but only what matches the page’s text is shown. Open the source to see it."
PICTURE_TEXT_ONLY = "Only its text was read, not the picture itself. Open the source to see it."
