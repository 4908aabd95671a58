from .cnn import SwarmArchitectureSearchCNN as SwarmArchitectureSearchCNN
from .hyperspectral import EMPFeatures as EMPFeatures
from .optimizers import minimize as minimize
from .search import IOOASearchCV as IOOASearchCV
from .search import MetaheuristicFeatureSelector as MetaheuristicFeatureSelector
from .search import MetaheuristicSearchCV as MetaheuristicSearchCV
from .wavelet import MetaheuristicWNNClassifier as MetaheuristicWNNClassifier
from .wavelet import MetaheuristicWNNRegressor as MetaheuristicWNNRegressor

__version__: str
