from .catalogue import bundled as bundled
from .experiments.experiment import Experiment as Experiment
from .experiments.results import Results as Results
from .scenario import Scenario as Scenario
from .scenario import from_dict as from_dict
from .scenario import load as load
