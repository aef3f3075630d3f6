"""How hard the models are searched for. Few rows cannot tell similar models apart, so a brief search does for them."""

import attrs
import numpy as np

# Up to this many rows, the brief search costs about 1% in accuracy on random problems, and takes half the time.
FEW_ROWS = 3000


@attrs.frozen(kw_only=True)
class Effort:
    """Gaps and gains are in log units."""

    tolerance: float
    """The gain below which a climb ends."""
    usual_steps: int
    """A longer climb is creeping along a ridge, so its tolerance grows with the square of its steps."""
    trusts_newton: bool
    """Whether a model's hope rests on Newton's next step alone. With many rows that can promise far too little."""
    roughly: float
    """A model that trails the best needs its peak only to within this share of the gap."""
    parent_patience: float
    """A fit that others start from is given up only if it could not catch up with this many times its hope."""
    near: float
    """A mixture of a few normals grows if it is this near the best, even if its last component gained little."""
    parts_within: dict[int, float]
    """Other laws take the places of two, or three, normals only if those are this near the best."""
    unexplained: float
    """Splines are tried only if the other models fall this far short of the pilot's log-likelihood."""


BRIEF = Effort(
    tolerance=0.15,
    usual_steps=3,
    trusts_newton=True,
    roughly=1.0,
    parent_patience=1.0,
    near=-np.inf,
    parts_within={2: 4.0, 3: -np.inf},
    unexplained=10.0,
)
THOROUGH = Effort(
    tolerance=0.02,
    usual_steps=5,
    trusts_newton=False,
    roughly=0.25,
    parent_patience=2.0,
    near=1.5,
    parts_within={2: 6.0, 3: 10.0},
    unexplained=-np.inf,
)


def effort_for(n: float) -> Effort:
    """The effort that n observations deserve."""
    return BRIEF if n <= FEW_ROWS else THOROUGH
