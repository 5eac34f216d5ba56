from .errors import InputError as InputError
from .history import History as History
