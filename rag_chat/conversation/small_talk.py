"""Greetings and thanks get a reply without a search."""

import re

_FILLER = r"(?:ok|okay|oh|ah|well|great|good|nice|cool|perfect|awesome|alright|all right|got it|i see|no)"
_REPLIES = {
    r"(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there| again)?(?: how are you)?|how are you": (
        "Hello. What would you like to know from your documents?"
    ),
    rf"(?:{_FILLER} )*(?:many )?(?:thanks|thank you|thx|cheers)(?: a lot| so much| very much| again)?"
    r"(?: for (?:that|your help|the help))?(?: that (?:helps|s all|was helpful))?": "You’re welcome.",
    rf"(?:{_FILLER} )*(?:bye|goodbye|see you|good night)": "Goodbye.",
    r"who are you|what are you|what can you do|help": (
        "I answer questions from your documents, and show the passage behind each sentence."
    ),
    r"(?:ok|okay|great|nice|cool|perfect|awesome|got it|i see)": "What else would you like to know?",
}


def reply_to(message: str) -> str | None:
    plain = " ".join(re.findall(r"\w+", message.lower()))
    return next((reply for pattern, reply in _REPLIES.items() if re.fullmatch(pattern, plain)), None)
