"""The key of a multiple-choice item, which users give as an option's letter or as its text."""

import re


def key_text(letters: list[str], options: dict[str, str]) -> str:
    """The right options as an `answer`: `B`, or `A, C`. It is `(B)` where `B` is the text of another option."""
    answer = ", ".join(letters)
    taken = any(text.strip().upper() == answer and letter != answer for letter, text in options.items())
    return f"({answer})" if taken else answer


def right_letters(answer: str, options: dict[str, str]) -> list[str]:
    """The letters that an `answer` means. The ValueError of an unclear one completes a sentence about it."""
    words = " ".join(answer.split())
    by_text = [letter for letter, text in options.items() if " ".join(text.split()) == words]
    by_text = by_text or [letter for letter, text in options.items() if text.strip().casefold() == words.casefold()]
    named = re.fullmatch(r"(?i)(?:option[ _])?\(?([a-h](?:(?: ?[,;&] ?| and | )[a-h])*)[).]?", words)
    by_letter = sorted(set(re.findall(r"\b[A-H]\b", named[1].upper()))) if named else []
    if not set(by_letter) <= set(options):
        by_letter = []
    if by_letter and by_text and by_letter != by_text:
        raise ValueError(
            f"is a letter, and also the text of option {by_text[0]}. Write the letter as ({by_letter[0]})."
        )
    if len(by_text) > 1 and not by_letter:
        raise ValueError(f"is the text of options {' and '.join(by_text)}. Give the letter.")
    if not (by_letter or by_text):
        raise ValueError(f"is neither the letter nor the text of an option ({', '.join(options)}).")
    return by_letter or by_text
