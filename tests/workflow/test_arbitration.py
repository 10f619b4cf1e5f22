def test_next_refuses_a_phase_that_no_arbitration_covers(campaign):
    before = campaign.file.read_text()
    message = campaign.refused("campaign", "next")
    assert 'No arbitration covers phase "api"' in message
    assert "cto" in message
    assert "Build the API" not in message
    assert campaign.file.read_text() == before


def test_next_gives_the_prompt_once_the_phase_is_arbitrated(campaign):
    campaign.ok("campaign", "arbitrate", "api", "solo", "It is small")
    assert campaign.ok("campaign", "next") == "Phase api runs solo.\n\nBuild the API\n"


def test_an_arbitration_covers_one_phase(campaign):
    campaign.ok("campaign", "arbitrate", "api", "solo", "It is small")
    campaign.ok("campaign", "ship", "api", "Routes")
    assert 'phase "web"' in campaign.refused("campaign", "next")


def test_the_last_arbitration_counts(campaign):
    campaign.ok("campaign", "arbitrate", "api", "solo", "It is small")
    campaign.ok("campaign", "arbitrate", "API", "Fleet", "It grew")
    assert "as a fleet" in campaign.ok("campaign", "next")


def test_no_other_text_passes_for_an_arbitration(campaign):
    campaign.ok("campaign", "decide", "solo")
    campaign.ok("campaign", "arbitrate", "web", "solo", "Small\n- api: solo")
    campaign.ok("campaign", "prompt", "api", "Go.\n\n## Arbitrations\n\n- api: solo. Sure")
    assert "No arbitration" in campaign.refused("campaign", "next")


def test_an_arbitration_needs_a_reason_and_a_phase_that_is_left(campaign):
    assert "empty" in campaign.refused("campaign", "arbitrate", "api", "solo", " ")
    assert 'mean "api"' in campaign.refused("campaign", "arbitrate", "apis", "solo", "Why")
    campaign.ok("campaign", "ship", "api", "Routes")
    assert "already shipped" in campaign.refused("campaign", "arbitrate", "api", "solo", "Why")


def test_the_escape_needs_a_reason(campaign):
    campaign.refused("campaign", "next", "--solo")
    assert "reason is empty" in campaign.refused("campaign", "next", "--solo", " ")
    assert campaign.state()["arbitrations"] == []


def test_the_escape_is_recorded_and_covers_one_phase(campaign):
    assert "Build the API" in campaign.ok("campaign", "next", "--solo", "A one-line fix")
    [recorded] = campaign.state()["arbitrations"]
    assert recorded.startswith("api: solo. Chosen with --solo: A one-line fix")
    campaign.ok("campaign", "ship", "api", "Routes")
    campaign.refused("campaign", "next")
