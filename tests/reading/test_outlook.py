import struct

from tests.reading.samples import read

SECTOR, STREAM = 512, 4096  # a stream of this size needs no mini sectors
END, NONE = 0xFFFFFFFE, 0xFFFFFFFF


def outlook_message(properties):
    """The smallest compound file (MS-CFB) that holds some text properties, by their ids."""
    listing = bytes(32) + b"".join(struct.pack("<HHIQ", 0x1F, key, 6, STREAM + 2) for key in properties)
    streams = {"__properties_version1.0": listing + struct.pack("<HHIQ", 3, 0x6000, 6, 0) * (STREAM // 16)}
    streams |= {
        f"__substg1.0_{key:04X}001F": text.ljust(STREAM).encode("utf-16-le") for key, text in properties.items()
    }

    def entry(name, kind, right, child, start, size):
        fields = name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, NONE, right, child, start, size
        return struct.pack("<64sHBBIII36xIQ", *fields)

    table, body, directory = [0xFFFFFFFD, 2, END], b"", entry("Root Entry", 5, NONE, 1, END, 0)
    for number, (name, data) in enumerate(streams.items(), 1):
        directory += entry(name, 2, number + 1 if number < len(streams) else NONE, NONE, len(table), len(data))
        sectors = -(-len(data) // SECTOR)
        table += [*range(len(table) + 1, len(table) + sectors), END]
        body += data.ljust(sectors * SECTOR, b"\0")
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10I", 0, 1, 1, 0, STREAM, END, 0, END, 0, 0)
    tables = header.ljust(SECTOR, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(SECTOR, b"\xff")
    return tables + directory.ljust(2 * SECTOR, b"\0") + body


def test_outlook_message():
    headers = "From: =?UTF-8?Q?B=C3=BCro?= <office@example.org>\r\n\r\n"
    reading = read("a.msg", outlook_message({0x37: "Tides", 0x7D: headers, 0xE04: "Crew", 0x1000: "High at nine."}))
    expected = ["Tides", "From: Büro <office@example.org>\nTo: Crew", "High at nine."]
    assert (reading.title, [block.text for block in reading.blocks]) == ("Tides", expected)
