"""Deconvolution by spherical harmonics (Healy and Kim 1996), and by Fourier series on the circle.

The error shrinks each harmonic of degree l by a factor lambda_l. The estimate undoes that, up to a cut-off.
"""

from typing import ClassVar, cast

import attrs
import numpy as np
from scipy.special import chdtri, ive, sph_harm_y_all

import unsmear
from unsmear.toolkit import Array, blocks, number

HIGHEST_DEGREE = {2: 200, 3: 30}
# A degree is out of reach once the errors leave less than this many rows' worth of it.
FEWEST_ROWS = 4.0
# A degree is worth keeping only if noise alone would give it so much energy less often than this.
FALSE_ALARM = 0.01
# The estimate is laid on this many points for each harmonic, as bumps whose sd is this share of their spacing.
POINTS_PER_HARMONIC, BUMP_WIDTH, FEWEST_POINTS = 4, 0.7, 200


@attrs.frozen(kw_only=True)
class Harmonics(unsmear.MixingEstimator):
    """For directions: the series of spherical harmonics up to `degree`, with the errors divided out."""

    name: ClassVar[str] = "harmonics"
    needs: ClassVar[frozenset[str]] = frozenset({"directions", "von-mises-fisher"})

    degree: int | None = attrs.field(default=None, validator=number(0, 200, whole=True, besides=(None,)))

    def estimate(self, problem: unsmear.Problem) -> unsmear.Estimate:
        rows, size = problem.rows, problem.rows.x.shape[1]
        kappa = np.broadcast_to(cast(unsmear.VonMisesFisher, rows.error).kappa, len(rows))
        highest = HIGHEST_DEGREE[size]
        if self.degree is None:
            reach = rows.n * shrinkage(kappa.max()[None], highest, size)[:, 0] ** 2 >= FEWEST_ROWS
            highest = max(int(reach.sum()) - 1, 0)
        elif (highest := self.degree) > HIGHEST_DEGREE[size]:
            raise unsmear.InputError(f"On the sphere, degree can be at most {HIGHEST_DEGREE[size]}.")
        x = rows.centre @ (axes := _principal_axes(rows))
        degrees = basis(x[:1], highest)[1]
        sums, information = np.zeros(len(degrees), complex), np.full(highest + 1, 1e-300)
        for part in blocks(len(rows), len(degrees) // 8):
            factor = shrinkage(kappa[part], highest, size)
            sums += (basis(x[part], highest)[0].conj() * factor[degrees]) @ rows.weights[part]
            information += factor**2 @ rows.weights[part]
        # Least squares for each coefficient. Under equal errors it is the rows' mean harmonic over lambda.
        coefficients = sums / information[degrees]
        degree = _cut_off(coefficients, degrees, information) if self.degree is None else self.degree
        points, bump = _even_points(
            max(POINTS_PER_HARMONIC * int((degrees <= degree).sum()), FEWEST_POINTS), size
        )
        sharpened = (coefficients / shrinkage(bump[:1], highest, size)[degrees, 0].clip(1e-300))[
            degrees <= degree
        ]
        mass = (sharpened @ basis(points, degree)[0]).real / len(points)
        return unsmear.Estimate(
            unsmear.SphericalComponents.from_modes(_projected(mass), points @ axes.T, bump),
            chosen={"degree": degree},
            diagnostics={"negative_mass": -mass.clip(None, 0).sum()},
        )


def shrinkage(kappa: Array, degree: int, size: int) -> Array:
    """lambda_l, with shape (degree + 1, row)."""
    distinct, row = np.unique(kappa.clip(1e-100, 1e9), return_inverse=True)
    bessel = ive(np.arange(degree + 1)[:, None] + size / 2 - 1, distinct)
    return np.asarray((bessel / bessel[0])[:, row])


def basis(x: Array, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """The harmonics at these points, with a mean square of one and shape (harmonic, point); and their degrees."""
    longitude, orders = np.arctan2(x[:, 1], x[:, 0]), np.r_[0 : degree + 1, -degree:0]
    if x.shape[1] == 2:
        return np.exp(1j * orders[:, None] * longitude), np.abs(orders)
    exists = np.abs(orders) <= np.arange(degree + 1)[:, None]
    values = sph_harm_y_all(degree, degree, np.arccos(x[:, 2].clip(-1, 1)), longitude)
    return values[exists] * np.sqrt(4 * np.pi), np.nonzero(exists)[0]


def _cut_off(coefficients: np.ndarray, degrees: np.ndarray, information: Array) -> int:
    """The degree of least estimated squared error.

    An unbiased estimate charges each degree twice its noise. The noise grows so fast that one chance peak would
    then outweigh all before it, so a degree of few harmonics is charged more.
    """
    count, energy = np.bincount(degrees), np.bincount(degrees, np.abs(coefficients) ** 2)
    risk = (
        np.maximum(2 * count, chdtri(count, FALSE_ALARM / np.maximum(np.arange(len(count)), 1))) / information
        - energy
    )
    risk[information < FEWEST_ROWS] = np.inf
    return int(np.argmin(np.cumsum(np.r_[0, risk[1:]])))


def _projected(mass: Array) -> Array:
    """The nearest masses that are not negative. Lowering them all before the cut also removes the series' ripples."""
    ordered = np.sort(mass)[::-1]
    return np.asarray(np.maximum(mass - ((np.cumsum(ordered) - 1) / np.arange(1, len(mass) + 1)).max(), 0))


def _principal_axes(rows: unsmear.Observations) -> Array:
    """A frame that turns with the rows, so that the points which carry the estimate do too."""
    x = rows.centre
    axes = np.linalg.eigh((x.T * rows.weights) @ x)[1]
    return np.asarray(axes * np.copysign(1, rows.weights @ (x @ axes)))


def _even_points(count: int, size: int) -> tuple[Array, Array]:
    """Evenly spread directions (on the sphere, a Fibonacci lattice), and the concentration of a bump on each."""
    step = np.arange(count) + 0.5
    if size == 2:
        angle, spacing = 2 * np.pi * step / count, 2 * np.pi / count
        return np.c_[np.cos(angle), np.sin(angle)], np.full(count, (BUMP_WIDTH * spacing) ** -2)
    angle, height = np.pi * (1 + np.sqrt(5)) * step, 1 - 2 * step / count
    radius, spacing = np.sqrt(1 - height**2), np.sqrt(4 * np.pi / count)
    return np.c_[radius * np.cos(angle), radius * np.sin(angle), height], np.full(
        count, (BUMP_WIDTH * spacing) ** -2
    )
