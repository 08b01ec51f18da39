"""Small banks of our own making, as learning platforms export them."""

import base64
import io
import zipfile

from PIL import Image


def picture(colour="red", size=(8, 8), format="PNG"):
    out = io.BytesIO()
    Image.new("RGB", size, colour).save(out, format)
    return out.getvalue()


def html(tag, text, files=(), attributes=""):
    embedded = "".join(
        f'<file name="{n}" path="/" encoding="base64">{base64.b64encode(d).decode()}</file>' for n, d in files
    )
    return f'<{tag} format="html" {attributes}><text><![CDATA[{text}]]></text>{embedded}</{tag}>'


def moodle_question(name, text, answers=(), kind="multichoice", files=(), more=""):
    """`answers` are (text, percentage of the mark), and perhaps files."""
    feedback = html("feedback", "SECRET")
    listed = "".join(
        html("answer", answer, own, f'fraction="{mark}"').replace("</answer>", f"{feedback}</answer>")
        for answer, mark, *own in answers
    )
    parts = html("questiontext", text, files) + html("generalfeedback", "SECRET") + listed + more
    return f'<question type="{kind}"><name><text>{name}</text></name>{parts}</question>'


def moodle_file(path, *questions):
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n<quiz>{"".join(questions)}</quiz>', encoding="utf-8")
    return path


def package(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path
