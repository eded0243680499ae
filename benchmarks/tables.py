"""Twenty everyday questions about a CSV file of 100,000 orders, against answers worked out in plain Python.

python benchmarks/tables.py HOME     HOME keeps the library between runs
"""

import csv
import io
import random
import sys
from collections import Counter
from datetime import date, timedelta
from statistics import fmean
from typing import NamedTuple

from rag_chat import Library

ROWS = 100_000
PRODUCTS = ("Desk", "Chair", "Lamp", "Monitor", "Bookcase", "Filing cabinet", "Whiteboard", "Printer")
CUSTOMERS = [
    f"{a} {b}" for a in ("Alder", "Birch", "Cedar", "Hazel", "Larch", "Rowan") for b in ("Foods", "Legal", "Labs")
]


class Order(NamedTuple):
    id: int
    day: date
    customer: str
    region: str
    product: str
    quantity: int
    amount: float
    status: str


def orders() -> list[Order]:
    chance = random.Random(0)
    return [
        Order(
            10_001 + number,
            date(2023, 1, 1) + timedelta(chance.randrange(731)),
            chance.choice(CUSTOMERS),
            chance.choice(("North", "South", "East", "West")),
            chance.choice(PRODUCTS),
            chance.randint(1, 20),
            round(chance.lognormvariate(6, 0.8), 2),
            chance.choices(("Delivered", "Pending", "Cancelled", "Returned"), (80, 10, 6, 4))[0],
        )
        for number in range(ROWS)
    ]


def as_csv(rows: list[Order]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(("Order ID", "Date", "Customer", "Region", "Product", "Quantity", "Amount", "Status"))
    writer.writerows((o.id, f"{o.day:%d/%m/%Y}", *o[2:6], f"${o.amount:,.2f}", o.status) for o in rows)
    writer.writerow(
        ("Total", "", "", "", "", sum(o.quantity for o in rows), f"${sum(o.amount for o in rows):,.2f}", "")
    )
    return file.getvalue().encode()


def questions(rows: list[Order]) -> dict[str, list[str]]:
    """Each with the words that its answer must hold."""

    def count(wanted) -> list[str]:
        return [f"{sum(map(wanted, rows)):,}"]

    def money(wanted, combine=sum) -> list[str]:
        return [f"${combine(o.amount for o in rows if wanted(o)):,.2f}"]

    def ranking(key, value) -> list[tuple[str, float]]:
        sums: Counter[str] = Counter()
        for order in rows:
            sums[key(order)] += value(order)
        return sums.most_common()

    by_region = ranking(lambda o: o.region, lambda o: o.amount)
    by_customer = ranking(lambda o: o.customer, lambda o: o.amount)
    return {
        "How many orders are there?": count(lambda o: True),
        "How many orders were cancelled?": count(lambda o: o.status == "Cancelled"),
        "What's the total amount for the North region?": money(lambda o: o.region == "North"),
        "What is the average order amount?": money(lambda o: True, fmean),
        "Which region has the highest sales?": [by_region[0][0]],
        "Which product sold the most units?": [ranking(lambda o: o.product, lambda o: o.quantity)[0][0]],
        "Who are our top 3 customers by amount?": [name for name, _ in by_customer[:3]],
        "How many orders were over $2,000?": count(lambda o: o.amount > 2000),
        "How many orders were placed in March 2024?": count(lambda o: (o.day.year, o.day.month) == (2024, 3)),
        "How much did Cedar Legal spend in 2023?": money(lambda o: (o.customer, o.day.year) == ("Cedar Legal", 2023)),
        "What was the largest order amount?": money(lambda o: True, max),
        "What is the status of order 58213?": [rows[58213 - 10_001].status],
        "Show the total amount by region": [f"${total:,.2f}" for _, total in by_region],
        "How many different customers do we have?": [str(len(CUSTOMERS))],
        "How many lamps did we sell in the West?": [
            f"{sum(o.quantity for o in rows if (o.product, o.region) == ('Lamp', 'West')):,}"
        ],
        "Which customer has the most returned orders?": [
            ranking(lambda o: o.customer, lambda o: o.status == "Returned")[0][0]
        ],
        "What percentage of orders are pending?": [f"{100 * fmean(o.status == 'Pending' for o in rows):.2f}%"],
        "Which month had the fewest orders?": [ranking(lambda o: f"{o.day:%Y-%m}", lambda o: 1)[-1][0]],
        "How many orders are not delivered?": count(lambda o: o.status != "Delivered"),
        "What's the average quantity per order for printers?": [
            f"{fmean(o.quantity for o in rows if o.product == 'Printer'):.2f}".rstrip("0")
        ],
    }


def main() -> None:
    rows = orders()
    with Library(sys.argv[1]) as library:
        collection = library.collection()
        collection.finish([collection.upload("orders.csv", as_csv(rows))])
        collection.load_models()
        exact, times = 0, []
        for question, expected in questions(rows).items():
            answer = collection.ask(question)
            right = not answer.abstained and all(part in answer.sentences[0].text for part in expected)
            exact += right
            times.append(answer.seconds.total)
            print("exact " if right else "MISSED", f"{times[-1]:.1f} s", question, "→", answer.text)
    print(f"{exact} of {len(times)} exact; the slowest took {max(times):.1f} s")


if __name__ == "__main__":
    main()
