from tests.goroutines.helpers import program as program
