import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.reading.pdf_builder import typed_pdf
from tests.ui.driver import button, close_dialog, dialog, downloaded, drop, enter


@pytest.fixture
def page(visit):
    return visit("documents")


def names(page):
    return page.locator('[class*="st-key-row-"] .rc-name')


def locked_pdf():
    document = typed_pdf()
    document.set_encryption(owner_password="owner", user_password="sesame")
    document.cell(text="The safe is behind the painting.")
    return bytes(document.output())


def test_bad_files_are_named_and_the_others_go_in(page):
    files = {
        "empty.txt": b"",
        "notes.txt": b"The boiler was serviced in June.",
        "damaged.pdf": b"%PDF-1.7 and then nothing",
        "song.mp3": b"ID3",
        "locked.pdf": locked_pdf(),
    }
    drop(page, files)
    problems = page.locator(".st-key-problems")
    expect(problems).to_contain_text("4 files could not be added")
    for name, cause in {
        "empty.txt": "is empty",
        "damaged.pdf": "damaged",
        "song.mp3": "",
        "locked.pdf": "password",
    }.items():
        expect(problems.get_by_text(f"{name}: ")).to_contain_text(cause)
    expect(names(page)).to_have_text(["notes.txt"])

    enter(problems.get_by_placeholder("Password"), "sesame")
    expect(names(page)).to_have_text(["locked.pdf", "notes.txt"])
    button(problems, "Dismiss").click()
    expect(problems).to_be_hidden()
    expect(page.get_by_label("Password")).to_have_count(0)
    expect(button(page, "View locked.pdf as read")).to_have_count(1)
    button(page, "View locked.pdf as read").click()
    expect(dialog(page)).to_contain_text("The safe is behind the painting.")


def test_replace_keep_both_download_and_remove(page, collection):
    drop(page, {"rent.txt": b"The rent is 700."})
    expect(names(page)).to_have_text(["rent.txt"])
    drop(page, {"rent.txt": b"The rent is 800."})
    button(dialog(page), "Replace").click()
    expect(page.get_by_text("version 2")).to_be_visible()
    assert downloaded(page, "Download original") == ("rent.txt", b"The rent is 800.")

    drop(page, {"rent.txt": b"The rent is 900."})
    button(dialog(page), "Keep both").click()
    expect(names(page)).to_have_text(["rent.txt", "rent.txt"])

    button(page.locator('[class*="st-key-row-"]').filter(has_text="version 2"), "Remove rent.txt").click()
    button(dialog(page), "Remove").click()
    expect(names(page)).to_have_count(1)
    assert collection.original("rent.txt") == b"The rent is 900."


def test_progress_is_shown_and_a_file_can_be_cancelled(page, app):
    other_process = FileLock(app.home / "jobs.lock")  # while this is held, the app reads nothing
    other_process.acquire()
    drop(page, {"one.txt": b"The first file.", "two.txt": b"The second file."})
    expect(page.get_by_text("Reading 2 files")).to_be_visible()
    button(page, "Cancel").first.click()
    expect(page.get_by_text("Reading 1 file")).to_be_visible()
    other_process.release()
    expect(names(page)).to_have_text(["two.txt"])
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_a_web_page_is_added_by_its_address(page, mock):
    page.get_by_role("tab", name="Web page").click()
    enter(page.get_by_label("Address"), f"{mock.url}/gone.html")
    expect(page.locator(".st-key-problems")).to_contain_text("404")
    enter(page.get_by_label("Address"), f"{mock.url}/ferry.html")
    page.get_by_role("button", name="as read").click()
    expect(dialog(page)).to_contain_text("The last ferry leaves at 23:15.")
    close_dialog(page)


def test_a_folder_is_kept_in_sync(page, tmp_path, collection):
    folder = tmp_path / "papers"
    page.get_by_role("tab", name="Folder").click()
    enter(page.get_by_label("Folder on this computer"), str(folder))
    expect(page.get_by_role("alert")).to_contain_text("is missing")

    folder.mkdir()
    for name in ("kept.txt", "old.txt"):
        (folder / name).write_text(f"This is {name}.")
    enter(page.get_by_label("Folder on this computer"), str(folder))
    expect(names(page)).to_have_text(["kept.txt", "old.txt"])
    (folder / "old.txt").unlink()
    (folder / "new.txt").write_text("This came later.")
    expect(names(page)).to_have_text(["kept.txt", "new.txt"])
    button(page, "Stop syncing").click()
    expect(button(page, "Stop syncing")).to_be_hidden()
    assert collection.folders() == []
