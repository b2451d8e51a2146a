# Runs each test_ function of the script in PEER_SUITE, and prints a line for it.
extends SceneTree


func _initialize():
	var suite = load(OS.get_environment("PEER_SUITE")).new()
	for method in suite.get_method_list():
		if method.name.begins_with("test_"):
			suite.failures.clear()
			suite.call(method.name)
			print("passed %s" % method.name if suite.failures.is_empty() else "failed: %s" % "; ".join(suite.failures))
	suite.free()
	quit()
