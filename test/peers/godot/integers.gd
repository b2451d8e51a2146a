# For each int_<value>.msgpack in PEER_IN: prints what it decodes to, and encodes the value into PEER_OUT.
extends SceneTree


func _initialize():
	var codec = load("res://msgpack.gd").new()
	codec.has_sign_bug = OS.has_environment("PEER_SIGN_BUG")
	var folder = Directory.new()
	folder.open(OS.get_environment("PEER_IN"))
	folder.list_dir_begin(true)
	var file_name = folder.get_next()
	while file_name != "":
		if file_name.ends_with(".msgpack"):
			var file = File.new()
			file.open(OS.get_environment("PEER_IN").plus_file(file_name), File.READ)
			var value = codec.decode(file.get_buffer(file.get_len()))
			print("decoded ", file_name, " ", value.tick if value is Dictionary else value)
			if file_name.begins_with("int_"):
				file.open(OS.get_environment("PEER_OUT").plus_file(file_name), File.WRITE)
				file.store_buffer(codec.encode(value))
			file.close()
		file_name = folder.get_next()
	quit()
