# A stand-in for the game's client: it polls once a frame, and so sends at any moment of the server's loop.
# PEER_PORT and PEER_TICKS say where and how long to play. PEER_SIGN_BUG switches Bug #4 on.
# PEER_DUMP names where to save every byte sent and received.
# With PEER_QUIT_FILE it prints each tick, and quits once that file exists.
extends SceneTree

const ACTIONS = [
	"MoveNorth", "MoveEast", "ToggleStanceUp", "MoveSouthwest", "ToggleStanceDown", "MoveWest",
	{"Interact": {"target_entity_id": 102, "verb": "Talk"}}, {"SetTickRate": "Full"}, "MoveSouth",
]
const TICKS_BETWEEN_INPUTS = 4
const Codec = preload("res://msgpack.gd")

var socket = StreamPeerTCP.new()
var sent = StreamPeerBuffer.new()
var received = StreamPeerBuffer.new()
var body_size = -1
var snapshots = 0
var batches = 0


func _initialize():
	Engine.max_fps = 60
	socket.big_endian = true
	sent.big_endian = true
	received.big_endian = true
	socket.connect_to_host("127.0.0.1", int(OS.get_environment("PEER_PORT")))


func _process(_delta):
	socket.poll()
	var status = socket.get_status()
	if status == StreamPeerTCP.STATUS_CONNECTING:
		return
	if status != StreamPeerTCP.STATUS_CONNECTED:
		printerr("the server has gone after %d snapshots" % snapshots)
		quit(1)
		return
	socket.set_no_delay(true)
	while socket.get_available_bytes() >= (4 if body_size < 0 else body_size):
		if body_size < 0:
			body_size = socket.get_u32()
			received.put_u32(body_size)
			continue
		var payload = socket.get_data(body_size)[1]
		body_size = -1
		received.put_data(payload)
		snapshots += 1
		if snapshots == int(OS.get_environment("PEER_TICKS")):
			quit()
			return
		var tick = Codec.decode(payload).value.tick
		if OS.has_environment("PEER_QUIT_FILE"):
			printerr("tick ", tick)
			if FileAccess.file_exists(OS.get_environment("PEER_QUIT_FILE")):
				quit()
				return
		_answer(tick)


func _finalize():
	socket.disconnect_from_host()
	if OS.has_environment("PEER_DUMP"):
		_save(".sent", sent)
		_save(".received", received)


# Every other input is a Dictionary and the rest are Arrays, since the server takes both.
func _answer(tick):
	if tick % TICKS_BETWEEN_INPUTS != 0:
		return
	var action = ACTIONS[batches % ACTIONS.size()]
	var payload = Codec.encode([{"tick": tick, "action": action} if batches % 2 == 0 else [tick, action]]).value
	batches += 1
	for stream in [socket, sent]:
		stream.put_u32(payload.size())
		stream.put_data(payload)


func _save(suffix, buffer):
	FileAccess.open(OS.get_environment("PEER_DUMP") + suffix, FileAccess.WRITE).store_buffer(buffer.data_array)
