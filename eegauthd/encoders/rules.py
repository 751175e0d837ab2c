"""The constants behind every decision. A bundle holds them, and these defaults are what `train` puts there.

docs/decisions.md has the formulas. Nearness and scores are in natural logs of distance.
"""

import msgspec

from eegauthd.dsp.contact import ContactRules


class _Rules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class WhiteningRules(_Rules, frozen=True):
    shrinkage: float = 0.4  # of the prior's covariance, towards its diagonal
    relevance: float = 1.0  # a direction counts by v / (v + this), where people differ by a variance v
    gain_spread: float = 0.15  # of the log of an electrode's gain, from one wearing to the next
    others_weight: float = 2.0  # of how other people here vary, against the prior
    others_half: float = 2.0  # people, at whom half of that weight is reached
    owner_weight: float = 2.0
    usual_variance: float = 0.35  # within people, after the prior; scales a model that has no prior
    rank: int = 256


class TrackerTest(_Rules, frozen=True):
    """Fails if no block of the last `recent_s` scores `least` against one from `gap_s` before those."""

    recent_s: int
    gap_s: int
    least: float


class TrackerRules(_Rules, frozen=True):
    stride_s: int = 2
    softness: float = 0.03
    few_features: float = 10.0
    few_references: float = 1.0  # added to a score, over the root of the number of blocks to match
    own_blocks: int = 160  # whose nearness to earlier ones is what a test expects
    own_gap_s: int = 8
    own_prior: float = -0.5
    own_prior_blocks: float = 4.0
    usual_score: float = 0.3
    seed_s: int = 8  # of the signal before a vouch, which is the first reference
    references: int = 40
    reference_age_s: float = 16.0  # added to a reference's age, when one has to go
    patient: dict[str, TrackerTest] = msgspec.field(
        default_factory=lambda: {
            "swap": TrackerTest(recent_s=26, gap_s=2, least=0.09),
            "fade": TrackerTest(recent_s=40, gap_s=80, least=0.05),
        }
    )
    strict: dict[str, TrackerTest] = msgspec.field(
        default_factory=lambda: {
            "quick swap": TrackerTest(recent_s=8, gap_s=2, least=-0.04),
            "swap": TrackerTest(recent_s=20, gap_s=4, least=0.135),
            "fade": TrackerTest(recent_s=30, gap_s=60, least=0.1),
        }
    )


class ResumeRules(_Rules, frozen=True):
    after_gap_s: float = 10.0
    after_off_s: float = 5.0
    after_noise_s: float = 30.0
    check_s: float = 10.0
    reference_s: int = 45
    fewest_s: int = 3
    owner_weight: float = 1.0
    least: float = 1.77
    short_probe: float = 0.6
    few_features: float = 5.5
    steadiness_weight: float = 0.4
    steadiness: tuple[float, float, float] = (0.5, 1.0, 1.5)  # the least that counts, the usual, the most
    # The seating. A change across the break is set against the usual one over `lag_s`, in natural logs.
    lag_s: int = 6
    hum_latest_s: int = 8
    hum_floor_uv: float = 2.0
    hum_jitter: float = 0.03
    hum_least_change: float = 0.7
    hum_weight: float = 0.46
    hum_credit: float = 0.35
    hum_strength: tuple[float, float] = (1.2, 2.7)  # log microvolts, over which the credit grows
    offset_latest_s: int = 3
    offset_floor_uv: float = 20.0
    offset_over_usual: float = 1.5
    offset_most_change: float = 3.0
    offset_weight: float = 0.7
    offset_credit: float = 0.3
    raw_offset_uv: float = 3000.0  # offsets that differ by more have passed no high-pass filter
    most_credit: float = 0.35  # seating can rule a stranger out, but only help the wearer a little
    unseated: float = -0.2  # in place of all that, after a step in the seating
    cohort_helps: float = 0.7  # how far short of `least` a wearer may fall, and still resume among others
    cohort_seating: float = 0.2
    cohort_least: float = 0.52  # the score of recognition, where there are other people to compare with


class LearningRules(_Rules, frozen=True):
    """The seconds before a vouch are compared with later ones as after a break, but more leniently."""

    least_s: int = 20
    most_s: int = 600
    checked_s: int = 24
    first_check_s: tuple[int, int] = (34, 60)  # nothing is learnt unless one check in this time passes
    first_margin: float = -0.2
    checks_s: tuple[int, ...] = tuple(range(44, 600, 24))  # and each of these must
    least_margin: float = -0.3


class ReplayRules(_Rules, frozen=True):
    recent_s: int = 6
    matches: int = 4
    channels: int = 2
    notches: int = 2  # the most tones that are taken out of a channel
    same_recording: float = 0.3  # of an enrolment's fingerprints


class WearingRules(_Rules, frozen=True):
    ride_out_s: float = 10.0
    recovery: float = 2.0  # seconds of unusable signal that one usable second makes up for
    fewest_to_see_removal: int = 2  # electrodes
    learning: LearningRules = LearningRules()
    replay: ReplayRules = ReplayRules()
    tracker: TrackerRules = TrackerRules()
    resume: ResumeRules = ResumeRules()


class RecognitionRules(_Rules, frozen=True):
    softness: float = 0.5  # log(1 + z² / this): no feature can decide alone
    cosine_softness: float = 1.3
    least_shared: float = 0.3  # of a template's features, which a probe must have too
    probe_weight: float = 0.75  # of the probe's nearness to other people; the owner's gets the rest
    own_weight: float = 0.2  # of nearness itself
    distinct_weight: float = 2.0
    distinct_half: float = 12.0  # other people, at whom half of that weight is reached
    spread_weight: float = 1.5
    short_probe: float = 0.5
    usual_probe_s: int = 25
    few_features: float = 12.0
    least_near: float = 1.45
    raw_margin: float = 1.45  # for a cohort without a calibration
    near_few_features: float = 4.0  # taken off nearness, over the root of their number
    # The more ways an owner is allowed to vary, the nearer everybody comes. So much is taken off again, for
    # each factor of e in their wearings, and in their blocks over the number in a minute.
    many_wearings: float = 0.14
    many_blocks: float = 0.15
    least_distinct: float = 0.35
    most_others: int = 24
    most_varying: int = 12  # of the others, whose variation adapts the whitening
    their_wearings: int = 4  # the latest, of each of those
    latest_wearings: int = 32  # of an owner
    shortlist: int = 2  # owners, who are nearest by plain distance
    outer_quantile: float = 0.1  # of a cohort's people, who mark its edge
    middle_hz: tuple[float, float] = (8, 23)  # which filters let through
    margins: tuple[tuple[int, float], ...] = ((3, 0.83), (5, 0.79), (12, 0.76), (40, 0.72))  # by people
    most_features: int = 400  # more, from electrodes that are close together, make those margins no smaller
    per_decade: float = 0.2  # added for each tenfold cut in the false-accept rate, from 1%
    outlying: float = 0.6  # how much further out than its cohort's people an enrolment may lie
    filtered: float = 2.2  # how far a band of its spectrum may fall below theirs, in log power
    rolled_off: float = 1.2  # the same, of the top two bands against those just below
    referenced: float = 0.36  # how far its mean coherency may be from theirs
    noise_weights: tuple[float, float, float, float] = (4.0, 1.0, 4.0, 1.0)  # of four signs of white noise
    noisy: float = 1.2  # how far their sum may exceed theirs
    resembles: float = 1.48
    resembles_among_others: float = 0.5
    same_few_features: float = 6.0
    same_person: float = 1.65
    looks_s: tuple[int, ...] = (5, 6, 8, 10, 12, 15, 18, 22, 26, 30)
    first_rejection_s: int = 12
    reject: float = 0.15
    early_attempts: int = 5
    early_share: float = 0.9


class Rules(_Rules, frozen=True):
    block_s: int = 4
    contact: ContactRules = ContactRules()
    whitening: WhiteningRules = WhiteningRules()
    wearing: WearingRules = WearingRules()
    recognition: RecognitionRules = RecognitionRules()
