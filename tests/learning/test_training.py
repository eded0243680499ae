"""Real training, on a small library whose users have their own words for things."""

import json
import math
import random
import shutil

import pytest
import torch

from rag_chat.core.errors import InputError, StoppedError
from rag_chat.core.records import Message
from rag_chat.learning import gate, joint
from rag_chat.learning.examples import Example, folds
from rag_chat.learning.workshop import Workshop
from rag_chat.library import Library

SITES = {"Alder": "blue", "Birch": "red", "Cedar": "green", "Dogwood": "gold", "Elm": "white", "Fir": "black"}
FORMS = (
    "When does the {} office open?",
    "What are the hours at the {} office?",
    "Is the {} office open early?",
    "How early can I get into the {} office?",
    "opening time of the {} office",
    "When do the doors open at the {} office?",
    "Tell me when the {} office opens",
    "From what time is the {} office staffed?",
)
LINES = [
    {"question": form.format(colour), "gold": [{"document": f"{site}.md"}], "answers": [f"{hour} am"]}
    for hour, (site, colour) in enumerate(SITES.items(), 5)
    for form in FORMS
]


def labelled(folder, lines):
    (path := folder / "labelled.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return path


def first_found(collection):
    return [
        collection.search(f"At what hour does the {colour} office unlock?")[0].passage.document
        for colour in SITES.values()
    ]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    texts = {site: f"The {site} office opens at {hour} am." for hour, site in enumerate(SITES, 5)}
    texts |= {f"kiosk{n}": f"Kiosk {n} opens when the office does." for n in range(4)}
    with Library(tmp_path_factory.mktemp("sites"), model="quick") as library:
        collection = library.collection()
        collection.finish([collection.upload(f"{name}.md", text.encode()) for name, text in texts.items()])
    return library.settings.home


@pytest.fixture
def library(indexed, home):
    with Library(shutil.copytree(indexed, home)) as library:
        yield library


def test_what_wins_is_kept_for_its_collection_backed_up_and_rolled_back(library, collection, tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "labels_fit", lambda *_: True)  # among ten passages, search finds every label
    before = first_found(collection)
    outcome = collection.learning.learn(labelled(tmp_path, LINES))
    assert outcome.figures[outcome.kept]["ndcg@10"] > outcome.figures["before"]["ndcg@10"] + 0.1
    after, right = first_found(collection), [f"{site}.md" for site in SITES]
    assert sum(map(str.__eq__, after, right)) > sum(map(str.__eq__, before, right))
    assert library.collection("other", create=True).learning.lesson() is None

    library.backup(tmp_path / "backup.zip")
    with Library(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "backup.zip")
        assert first_found(restored.collection()) == after

    assert collection.learning.roll_back().summary == outcome.message
    assert (first_found(collection), library.check(), list(library.settings.home.glob("learned/*"))) == (before, [], [])


def test_shuffled_labels_are_refused(collection, tmp_path):
    lines = [{"question": form.format(site), "gold": [{"document": f"{site}.md"}]} for site in SITES for form in FORMS]
    golds = random.Random(0).sample([line["gold"] for line in lines], len(lines))
    outcome = collection.learning.learn(
        labelled(tmp_path, [a | {"gold": b} for a, b in zip(lines, golds, strict=True)])
    )
    assert (outcome.kept, collection.learning.lesson()) == (None, None)
    assert "no better than other questions" in outcome.message


def test_too_little_data_says_how_much_is_needed(collection, tmp_path):
    message = collection.learning.learn(labelled(tmp_path, LINES[:3])).message
    assert "needs 40 questions" in message
    assert "So far: 3 questions" in message


def test_cancelling_changes_nothing_and_one_training_runs_at_a_time(collection, tmp_path, monkeypatch):
    def report(progress):
        if progress == "Saving" or progress.startswith("Training"):
            with pytest.raises(InputError, match="already"):
                collection.learning.learn()
            raise StoppedError

    monkeypatch.setattr(gate, "labels_fit", lambda *_: True)
    with pytest.raises(StoppedError):
        collection.learning.learn(labelled(tmp_path, LINES), report=report)
    assert collection.learning.lesson() is None


def example(conversation, turn):
    return Example(f"turn {turn}", f"turn {turn}", (Message("user", f"start {conversation}"),))


def test_a_conversation_is_never_split():
    examples = [example(conversation, turn) for conversation in range(9) for turn in range(4)]
    parts = folds(examples, 2)
    assert set(parts) == {0, 1}
    assert len({(e.conversation, part) for e, part in zip(examples, parts, strict=True)}) == 9


def test_a_gain_in_one_long_conversation_is_noise_and_the_same_gain_in_many_is_not():
    before, after = [0.0] * 40, [1.0] * 10 + [0.0] * 30
    assert not gate.wins([example(turn // 10, turn) for turn in range(40)], before, after)
    assert gate.wins([example(turn, turn) for turn in range(40)], before, after)


@pytest.mark.parametrize(("read", "expected"), [(2, 0.75 * 0.5 * 0.9 + 0.25 * 0.2 * 0.4), (1, 0.75 * 0.5 * 0.9)])
def test_the_joint_loss_equals_a_direct_calculation(read, expected):
    tokens = torch.tensor([[[0.5, 0.5], [0.1, 0.9]], [[0.2, 0.8], [0.6, 0.4]]]).log()
    loss = joint.joint_loss(torch.tensor([3.0, 1.0]).log(), tokens[:read], torch.tensor([[0, 1]]))
    assert loss.item() == pytest.approx(-math.log(expected))


def test_gradients_reach_both_models(library, collection, tmp_path):
    pair = joint.new_pair("google/flan-t5-small", Workshop(collection._retriever, library.models, tmp_path, print))
    pair.loss(Example("When does the Elm office open?", "", (), answers=("9 am",)), 4).backward()
    for model in (pair.encoder, pair.generator):
        assert sum(p.grad.abs().sum() for p in model.parameters() if p.grad is not None) > 0


def test_a_jointly_trained_pair_can_be_chosen_for_chat(collection, home, tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "wins", lambda *_: True)
    lines = [{"question": line["question"], "answers": line["answers"]} for line in LINES]
    outcome = collection.learning.learn(labelled(tmp_path, lines), joint=True, top_only=True)
    assert list(outcome.figures) == ["before", joint.ALONE, joint.TOGETHER]
    with Library(home, model=str(collection.learning.generator())) as library:
        assert "9 am" in library.collection().ask("When does the Elm office open?").text
        assert library.collection().ask("Who won the 1998 World Cup?").abstained
