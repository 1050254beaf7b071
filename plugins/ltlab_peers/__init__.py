"""Other libraries' models, to compare with. The extra `peers` installs the libraries.

A model is registered only if its library is installed, and a library is imported only to fit.
"""

from importlib.util import find_spec

from ltlab.plugin import Learner, Ranker, hookimpl
from ltlab_peers.implicit import ImplicitAls, ImplicitKnn
from ltlab_peers.irspack import (
    IrspackEase,
    IrspackEdlae,
    IrspackIals,
    IrspackKnn,
    IrspackRp3,
    IrspackSlim,
)
from ltlab_peers.myfm import MyFm
from ltlab_peers.surprise import SurpriseKnn, SurpriseSvd, SurpriseSvdPlusPlus


@hookimpl
def register_learners() -> list[type[Learner]]:
    learners: list[type[Learner]] = []
    if find_spec("surprise"):
        learners += [SurpriseSvd, SurpriseSvdPlusPlus, SurpriseKnn]
    if find_spec("myfm") and find_spec("pkg_resources"):
        learners += [MyFm]
    return learners


@hookimpl
def register_rankers() -> list[type[Ranker]]:
    rankers: list[type[Ranker]] = [ImplicitAls, ImplicitKnn]
    if find_spec("irspack"):
        rankers += [IrspackIals, IrspackEase, IrspackEdlae, IrspackSlim, IrspackRp3, IrspackKnn]
    return rankers
