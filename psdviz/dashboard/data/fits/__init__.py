"""The fits that the Data lab offers, one for each tab."""

from psdviz.dashboard.data.fits.base import Fit, Tab
from psdviz.dashboard.data.fits.decay import DecayTab
from psdviz.dashboard.data.fits.decisions import Decisions
from psdviz.dashboard.data.fits.equations import EquationTab
from psdviz.dashboard.data.fits.mixture import MixtureTab
from psdviz.dashboard.data.fits.peaks import PeaksTab
from psdviz.dashboard.data.fits.series import SeriesTab
from psdviz.dashboard.data.fits.tones import TonesTab

FITS: dict[str, Fit] = {
    "decay": DecayTab(),
    "peaks": PeaksTab(),
    "tones": TonesTab(),
    "mixture": MixtureTab(),
}
EQUATION_TABS: dict[str, EquationTab] = {"series": SeriesTab(), "decisions": Decisions()}
TABS: dict[str, Tab] = {**FITS, **EQUATION_TABS}
