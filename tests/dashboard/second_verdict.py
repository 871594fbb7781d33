"""Change a control in a lab, and wait for the result that belongs to it."""

from playwright.sync_api import expect

from tests.driver import PATIENCE

# By lab: a control, its new value, and what the script of the new result must hold.
SECOND_VERDICTS = {
    "sde": ("sigma", 0.83, "Brownian(0.83)"),
    "many": ("dim", 5, "x5"),
    "spikes": ("m", 93, "m=93"),
    "data": ("view", "Tones", "fit_tones"),
}
# The browser asks for the status of slow work, which would hide a lab that never sends it unasked.
NEVER_ASK = """() => {
    const stringify = JSON.stringify
    JSON.stringify = (value, ...rest) =>
        stringify(value?.collect ? {...value, collect: undefined, card: -1} : value, ...rest)
}"""


def reach_second_verdict(tab, lab):
    key, value, in_script = SECOND_VERDICTS[lab]
    tab.page.evaluate(NEVER_ASK)
    tab.settle()
    tab.set(key, value)
    expect(tab.page.locator(".status")).to_have_attribute("data-level", "good", timeout=PATIENCE)
    assert in_script in tab.script()
