from .catalogue import bundled as bundled
from .scenario import Scenario as Scenario
from .scenario import from_dict as from_dict
from .scenario import load as load
