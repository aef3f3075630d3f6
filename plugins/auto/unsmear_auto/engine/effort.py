"""How hard the models are searched for. Few noisy rows cannot tell similar models apart, so a brief search does."""

import attrs
import numpy as np


@attrs.frozen(kw_only=True)
class Effort:
    """Gaps and gains are in log units."""

    is_brief: bool
    """Whether to use fewer starts, and to judge a model's prospects by Newton's next step alone."""
    tolerance: float
    """The gain below which a climb ends."""
    enough_steps: float
    """The steps after which a climb ends anyway."""
    roughly: float
    """A model that trails the best needs its peak only to within this share of the gap."""
    parent_patience: float
    """A fit that others start from is given up only if it could not catch up with this many times its hope."""
    least_gain: float
    """A mixture grows if its last component gained this much."""
    near: float
    """A mixture of a few normals also grows if it is this near the best."""
    parts_within: dict[int, float]
    """Other laws take the places of two, or three, normals only if those are this near the best."""
    least_share: float
    """A model with less of the weight than this is not sampled, but taken to have a normal posterior."""
    most_rounds: int
    """Of importance sampling."""
    widening: float
    """How much wider the draws are spread, to make up for the models that were not tried."""


BRIEF = Effort(
    is_brief=True,
    tolerance=0.2,
    enough_steps=5,
    roughly=1.0,
    parent_patience=1.0,
    least_gain=5.0,
    near=-np.inf,
    parts_within={2: 2.5, 3: -np.inf},
    least_share=0.025,
    most_rounds=2,
    widening=1.1,
)
THOROUGH = Effort(
    is_brief=False,
    tolerance=0.02,
    enough_steps=np.inf,
    roughly=0.25,
    parent_patience=2.0,
    least_gain=3.0,
    near=1.5,
    parts_within={2: 6.0, 3: 10.0},
    least_share=0.0,
    most_rounds=6,
    widening=1.0,
)
