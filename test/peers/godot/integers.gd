# For each int_<value>.msgpack in PEER_IN: prints what it decodes to, and encodes the value into PEER_OUT.
extends SceneTree

const Codec = preload("res://msgpack.gd")


func _initialize():
	var folder = OS.get_environment("PEER_IN")
	for file_name in DirAccess.get_files_at(folder):
		if not file_name.ends_with(".msgpack"):
			continue
		var value = Codec.decode(FileAccess.get_file_as_bytes(folder.path_join(file_name))).value
		print("decoded ", file_name, " ", value.tick if value is Dictionary else value)
		if file_name.begins_with("int_"):
			var file = FileAccess.open(OS.get_environment("PEER_OUT").path_join(file_name), FileAccess.WRITE)
			file.store_buffer(Codec.encode(value).value)
	quit()
