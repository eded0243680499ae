"""Times a summary of a long PDF, and counts what "list all" finds among 200 generated leases, 30 of which match.

python benchmarks/wide.py HOME [LONG.pdf]     HOME keeps the library between runs
"""

import random
import sys
from pathlib import Path

from rag_chat import Library
from rag_chat.collection import Collection

LEASES, MATCHES = 200, 30
ALLOWED = (
    "The tenant may keep one dog or one cat.",
    "Pets are welcome, for a further deposit of £200.",
    "The landlord agrees that animals may live at the property.",
    "Small pets such as cats are permitted.",
    "Keeping a dog is allowed if it does not disturb the neighbours.",
)
OTHERS = (
    "No pets of any kind are allowed.",
    "The tenant must not keep a dog, a cat or any other animal.",
    "Animals are forbidden on the premises.",
    "Bicycles may be kept in the yard.",
    "Smoking is permitted on the balcony.",
    "The tenant may paint the walls.",
)


def list_all(collection: Collection) -> None:
    chance = random.Random(0)
    matching = {f"lease-{number}.md" for number in chance.sample(range(LEASES), MATCHES)}
    jobs = []
    for name in (f"lease-{number}.md" for number in range(LEASES)):
        text = (
            f"# Lease of {chance.randint(1, 99)} {chance.choice(('Elm', 'Ash', 'Mill', 'Quay'))} Road\n\n"
            f"The rent is £{chance.randrange(600, 1600, 10)} a month. The term is {chance.randint(6, 36)} months. "
            f"{chance.choice(ALLOWED if name in matching else OTHERS)} Repairs are to be reported within a week."
        )
        jobs.append(collection.upload(name, text.encode()))
    collection.finish(jobs)
    answer = collection.ask("List all the leases that allow pets")
    listed = {sentence.label for sentence in answer.sentences if sentence.citations}
    print(
        f"List: {len(listed & matching)} of {MATCHES} found, {len(listed - matching)} wrong, {answer.seconds.total} s"
    )
    print(answer.sentences[-1])


def summary(collection: Collection, file: Path) -> None:
    collection.add(file)
    answer = collection.ask("Summarise this document")
    print(answer.text)
    print(f"Summary of {collection.documents()[0].describe()}: {answer.seconds}")


def main() -> None:
    with Library(sys.argv[1]) as library:
        library.collection().load_models()
        list_all(library.collection("leases", create=True))
        if sys.argv[2:]:
            summary(library.collection("long", create=True), Path(sys.argv[2]))


if __name__ == "__main__":
    main()
