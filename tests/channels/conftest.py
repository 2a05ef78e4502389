from tests.goroutines.helpers import on_loop as on_loop
from tests.goroutines.helpers import program as program
