from .api.cache import cache as cache
from .api.demo import demo as demo
from .api.evaluate import evaluate as evaluate
from .api.export import export as export
from .api.features import features as features
from .api.info import info as info
from .api.inspect import inspect as inspect
from .api.predict import predict as predict
from .api.train import train as train
from .errors import MicrofaciesError as MicrofaciesError
from .fitting.model import Model as Model
from .fitting.model import load_model as load_model
from .results.results import Results as Results
from .results.store import load_results as load_results
from .review.serving import review as review

__version__: str
