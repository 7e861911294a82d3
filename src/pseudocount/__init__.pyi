from .errors import InputError as InputError
from .errors import MissingExtraError as MissingExtraError
from .errors import ModelFileError as ModelFileError
from .errors import PseudocountError as PseudocountError
from .errors import PseudocountWarning as PseudocountWarning
