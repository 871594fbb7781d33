"""The fits that the Data lab offers, one for each tab."""

from psdviz.dashboard.data.fits.base import Fit, Tab
from psdviz.dashboard.data.fits.decay import Decay
from psdviz.dashboard.data.fits.decisions import Decisions
from psdviz.dashboard.data.fits.equations import EquationTab
from psdviz.dashboard.data.fits.mixture import Mixture
from psdviz.dashboard.data.fits.peaks import Peaks
from psdviz.dashboard.data.fits.series import SeriesTab
from psdviz.dashboard.data.fits.tones import Tones

FITS: dict[str, Fit] = {"decay": Decay(), "peaks": Peaks(), "tones": Tones(), "mixture": Mixture()}
EQUATION_TABS: dict[str, EquationTab] = {"series": SeriesTab(), "decisions": Decisions()}
TABS: dict[str, Tab] = {**FITS, **EQUATION_TABS}
