# A stand-in for gdUnit4's base class, with the one assert that the generated tests use.
class_name GdUnitTestSuite
extends Node

var failures: Array[String] = []


func fail(message: String) -> void:
	failures.append(message)
