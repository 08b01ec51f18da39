"""Bare arithmetic. Each function draws one item at a level from 0 to 5: its text, answer and factors."""

import re
from decimal import Decimal


def regroupings(a, change):
    """Carries in a + change, or borrows if change is negative: each one moves the digit sum by nine."""
    first, second, result = (sum(map(int, str(abs(n)))) for n in (a, change, a + change))
    return abs(first + (second if change > 0 else -second) - result) // 9


def digits(*numbers):
    """Non-zero digits: round numbers are as light as short ones."""
    return sum(digit in "123456789" for n in numbers for digit in str(n))


def hard_facts(a, b):
    """Digit products from the far corner of the tables, 6 x 6 to 9 x 9."""
    return sum(x in "6789" and y in "6789" for x in str(a) for y in str(b))


def dutch(number):
    return f"{Decimal(number).normalize():f}".replace(".", ",")


def draw(rng, *ranges):
    return [int(rng.integers(low, high + 1)) for low, high in ranges]


def addition(level, rng):
    first = [(1, 4), (3, 9), (10, 19), (11, 49), (14, 59), (35, 89)][level]
    second = [(1, 4), (3, 9), (1, 9), (3, 9), (11, 39), (16, 69)][level]
    a, b = draw(rng, first, second)
    return f"{a} + {b}", a + b, {"digits": digits(a, b), "carries": regroupings(a, b)}


def subtraction(level, rng):
    first = [(5, 10), (11, 20), (21, 99), (50, 99), (100, 199), (400, 950)][level]
    second = [(1, 4), (2, 9), (2, 9), (10, 49), (11, 99), (101, 399)][level]
    a, b = draw(rng, first, second)
    return f"{a} - {b}", a - b, {"digits": digits(a, b), "borrows": regroupings(a, -b)}


def multiplication(level, rng):
    first = [(1, 5), (6, 9), (3, 9), (3, 9), (4, 9), (12, 39)][level]
    second = [(2, 10), (4, 9), (3, 9), (11, 29), (36, 199), (12, 79)][level]
    a, b = draw(rng, first, second)
    b *= 10 if level == 2 else 1
    factors = {"digits": digits(a, b), "hard_facts": hard_facts(a, b), "answer_digits": len(str(a * b))}
    return f"{a} x {b}", a * b, factors


def division(level, rng):
    divisors = [(2, 5), (6, 9), (3, 9), (11, 25), (3, 9), (4, 16)][level]
    quotients = [(1, 10), (4, 9), (11, 60), (4, 39), (3, 9), (6, 29)][level]
    b, quotient = draw(rng, divisors, quotients)
    a, decimals = b * quotient, int(level >= 4 and b != 10)
    hint = int(decimals and rng.random() < 0.45)
    factors = {"digits": digits(a, b), "hard_facts": hard_facts(b, quotient), "decimals": decimals}
    dividend, divisor = Decimal(a), Decimal(b)
    if decimals and a % 10 and rng.random() < 0.5:
        dividend /= 10
    elif decimals:
        divisor /= 10
    text = f"{dutch(dividend)} : {dutch(divisor)}"
    if hint:
        text += f"<br><small>tip: reken eerst {a} : {b} uit</small>"
    return text, dividend / divisor, factors | {"hint": hint}


# By level; True where working from left to right, blind to precedence and brackets, is the wrong order.
FORMS = [
    {"a+b-c": False, "a*b+c": False, "a*b-c": False},
    {"a+b*c": True, "(a+b)*c": False, "A/b+c": False},
    {"A-b*c": True, "a*(b+c)": True, "A-(b+c)": True, "(A-b)/c": False},
    {"a*b+c-d": False, "a*b-c*d": True, "a+A/b-c": True},
    {"(a+b)*(c-d)": True, "A-b*(c-d)": True, "A/(a+b)*c": True, "(a+b)*c-d": False},
    {"a*(b+c)-A/d": True, "A-a*b+c*d": True, "(A-a)/(b+c)+d": True},
]


def calculation_order(level, rng):
    form = str(rng.choice(list(FORMS[level])))
    while True:
        values = dict(zip("abcdA", draw(rng, *[(2, 9)] * 4, (12, 72)), strict=True))
        expression = "".join(str(values.get(symbol, symbol)) for symbol in form)
        answer = eval(expression)
        a, b, c, d, large = values.values()
        pitfalls = {"A/(a+b)": large % (a + b), "(c-d)": c <= d, "A-a*b": large < a * b}  # fractions, negatives
        if answer > 0 and answer == int(answer) and not any(pitfalls[p] for p in pitfalls if p in form):
            break
    factors = {
        "steps": len(re.findall(r"[-+*/]", form)),
        "brackets": form.count("("),
        "out_of_order": int(FORMS[level][form]),
    }
    latex = expression.replace("*", r" \times ").replace("/", r" \div ").replace("+", " + ").replace("-", " - ")
    return f"${latex}$", int(answer), factors
