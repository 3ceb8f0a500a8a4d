def advice(app):
    """The text of the line that suggests a next step, if it is shown."""
    offer = app.window.offers.offers.get("advice")
    return offer.text.text() if offer else ""
