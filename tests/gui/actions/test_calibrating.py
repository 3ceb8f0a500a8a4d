def test_a_spot_check_gives_calibration_what_it_lacks(add, start, library):
    for number in range(4):
        add(f"flagged{number}.mp4", 0.9)
        add(f"allowed{number}.mp4", 0.1 + number / 100)
    app = start()
    app.press("2 Ctrl+A E F9")
    app.type("many\r")
    assert "such as 0.05 or 5%, not 'many'" in app.dialog_text()
    app.press("Esc F9")
    app.type("20 %\r")
    assert "flagged files alone say nothing" in app.dialog_text()
    app.click_button("Spot check")
    assert "Spot-check" in app.dialog_text()
    app.type("2\r")
    app.settle()
    assert [name[:7] for name in app.names] == ["allowed"] * 2
    found = app.review.current.peak
    app.press("E S")
    app.wait(lambda: "1 explicit in 2 drawn at random from 4" in app.advice)

    app.press("Backspace F9 Return")
    assert f"would be {found:g}" in app.dialog_text()
    assert (app.advice, app.window.sync.rule.review_threshold) == ("", 0.3)
    app.press("Ctrl+Return")
    app.wait(lambda: app.window.sync.rule.review_threshold == found)


def test_a_spot_check_draws_the_items_of_an_archive(add_archive, start):
    add_archive("a.zip", one=[0.1], two=[0.2])
    app = start()
    app.press("Shift+F9")
    app.click_button("Show them")
    app.settle()
    app.press("S")
    app.settle()
    assert "Files left: 1" in app.advice
    app.press("S")
    app.wait(lambda: "0 explicit in 2 drawn" in app.advice)
