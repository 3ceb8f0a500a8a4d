"""Whatever is not allowed is held by OpenAI's client and by Misskey, as each reads the answer."""

import base64
import socket

import openai
import pytest

import faulty_models
from cli_runner import eventually
from serving import MAX_UPLOAD, TOKENS, UPLOADER, picture, sha256
from vidfilter.errors import LibraryError
from vidfilter.service import intake, misskey


@pytest.fixture
def moderate(site):
    url = f"http://127.0.0.1:{site.port}/v1"
    direct = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(
        base_url=url, api_key=TOKENS.upload, max_retries=0, http_client=direct
    ) as client:
        yield lambda input: client.moderations.create(model="omni-moderation-latest", input=input)


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


def data(content, encode=base64.b64encode):
    return image(f"data:image/png;base64,{encode(content).decode()}")


@pytest.mark.parametrize("kind", ["allow", "review", "block", "unread"])
def test_openai_flags_all_that_is_not_allowed(moderate, site, kind):
    content = b"words" if kind == "unread" else picture(kind)
    (result,) = moderate([data(content)]).results
    assert result.flagged == result.categories.sexual == (kind != "allow")
    assert (result.category_scores.sexual > 0.3) == result.flagged
    keys = {field.alias or name for name, field in type(result.categories).model_fields.items()}
    parts = [part for part in result.to_dict().values() if isinstance(part, dict)]
    assert len(keys) == 13 and [part.keys() for part in parts] == [keys] * 3
    examined = result.category_applied_input_types.to_dict()
    assert {key: types for key, types in examined.items() if types} == {"sexual": ["image"]}
    assert site.get(f"/v1/records/{sha256(content)}").is_success


def test_openai_gives_one_result_for_all_pictures_and_follows_verdicts(moderate, site):
    contents = picture(), picture("block")
    parts = [data(contents[0], base64.encodebytes), data(contents[1])]
    assert [result.flagged for result in moderate(parts).results] == [True]
    site.judge(contents[1], "safe")
    (result,) = moderate(parts).results
    assert not result.flagged and result.category_scores.sexual < 0.3


def test_openai_refuses_text_and_fetches_nothing(moderate, site, tmp_path):
    (path := tmp_path / "a.png").write_bytes(picture())
    text, since = {"type": "text", "text": "words"}, site.mark()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        urls = f"http://127.0.0.1:{listener.getsockname()[1]}/a.png", path.as_uri(), str(path)
        broken = "data:image/png;base64,YQ==YQ==", "data:image/png;base64,Y", "data:,a"
        inputs = ["words", ["words"], [], [text], [data(picture()), text]]
        for input in inputs + [[image(url)] for url in urls + broken]:
            with pytest.raises(openai.BadRequestError, match="examines no text"):
                moderate(input)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not site.page(since=since)["records"]


def test_openai_measures_the_picture_against_the_limit(moderate, temporary):
    assert not moderate([data(picture().ljust(MAX_UPLOAD, b"\0"))]).results[0].flagged
    with pytest.raises(openai.APIStatusError, match="413"):
        moderate([data(bytes(MAX_UPLOAD + 1))])
    assert not list(temporary.glob("*/*"))


def sensitive(site, *contents, **request):
    """For each picture, whether Misskey marks it. It takes every kind of failure for "no".

    Its five settings compare with 0.1 to 0.9, and all must agree.
    """
    files = [(f"image{n}", (f"{n}.png", one, "image/png")) for n, one in enumerate(contents)]
    request = request or {"files": files}
    answer = site.post("/v1/detect-images", **{"headers": UPLOADER} | request)
    if not (answer.is_success and answer.json()["success"]):
        return [False] * len(contents)
    results, marks = answer.json()["result"]["results"], []
    assert len(results) == len(contents) or "files" not in request
    for number in range(len(contents)):
        assert results[number]["success"]
        seen = {one["className"]: one["probability"] for one in results[number]["predictions"]}
        highest = max(seen[name] for name in ("Porn", "Hentai", "Sexy"))
        assert highest in (0, 1) and highest == seen["Porn"]
        marks.append(highest > 0.5)
    return marks


def test_misskey_marks_all_that_is_not_allowed_in_order(site):
    contents = [picture("block"), picture(), picture("review"), b"", bytes(MAX_UPLOAD + 1)]
    assert sensitive(site, *contents, picture()) == [True, False, True, True, True, False]


def test_misskey_marks_what_lies_past_the_limits(site, monkeypatch):
    monkeypatch.setattr(misskey, "_MOST_PICTURES", 2)
    assert sensitive(site, *[picture()] * 4) == [False, False, True, True]
    monkeypatch.setattr(intake, "MOST_UPLOADS", 0)
    assert sensitive(site, *[picture()] * 3) == [True] * 3


def test_misskey_marks_all_of_a_form_that_is_broken(site):
    whole = site.build_request("POST", "/", files={"a": picture(), "b": picture()})
    body, headers = whole.read(), {"Content-Type": whole.headers["Content-Type"]}
    for content in body[: len(body) * 3 // 4], b"words", b"":
        assert sensitive(site, 1, 2, 3, content=content, headers=headers) == [True] * 3
    assert sensitive(site, 1, content=body) == [True]


def test_misskey_marks_what_the_library_cannot_take(site, monkeypatch):
    def fail(upload):
        raise LibraryError("the disk is full")

    monkeypatch.setattr(site.scanner, "submit", fail)
    assert sensitive(site, picture()) == [True]


def test_misskey_is_answered_before_it_gives_up(site, monkeypatch):
    site.upload(known := picture())
    monkeypatch.setattr(misskey, "_ANSWER_WITHIN_S", 2)
    try:
        assert sensitive(site, picture(height=faulty_models.HANG), known) == [True, False]
    finally:
        site.scanner.close()
    eventually(lambda: not misskey._scanning)
    site.wait_for_open(0)
