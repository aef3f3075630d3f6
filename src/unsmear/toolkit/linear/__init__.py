"""What estimators that are linear in the data share: where to work, how much to damp, and how to finish."""

from unsmear.toolkit.linear.repair import proper_masses
from unsmear.toolkit.linear.signed import SignedDensity
from unsmear.toolkit.linear.spectrum import Spectrum, frequency_limits
from unsmear.toolkit.linear.window import Window

__all__ = ["SignedDensity", "Spectrum", "Window", "frequency_limits", "proper_masses"]
