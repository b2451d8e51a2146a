# MessagePack as the game's client writes it: the smallest signed marker wins over the unsigned one.
class_name Messagepack

# The game's Bug #4: a signed range that ends one too high, so that 128 is sent as -128.
static var has_sign_bug := OS.has_environment("PEER_SIGN_BUG")
# As valid as the game's way, and unlike it: every integer takes eight bytes, unsigned where it can be.
static var writes_wide := OS.has_environment("PEER_WIDE")


static func encode(value) -> Dictionary:
	var out = StreamPeerBuffer.new()
	out.big_endian = true
	_write(out, value)
	return {"value": out.data_array}


static func decode(bytes: PackedByteArray) -> Dictionary:
	var source = StreamPeerBuffer.new()
	source.big_endian = true
	source.data_array = bytes
	return {"value": _read(source)}


static func _write(out, value):
	match typeof(value):
		TYPE_NIL:
			out.put_u8(0xc0)
		TYPE_BOOL:
			out.put_u8(0xc3 if value else 0xc2)
		TYPE_INT:
			_write_integer(out, value)
		TYPE_FLOAT:
			out.put_u8(0xca)
			out.put_float(value)
		TYPE_STRING:
			var text = value.to_utf8_buffer()
			_write_length(out, text.size(), 0xa0, 32, 0xda)
			out.put_data(text)
		TYPE_ARRAY:
			_write_length(out, value.size(), 0x90, 16, 0xdc)
			for item in value:
				_write(out, item)
		TYPE_DICTIONARY:
			_write_length(out, value.size(), 0x80, 16, 0xde)
			for key in value:
				_write(out, key)
				_write(out, value[key])


static func _write_length(out, length, fix_marker, fix_limit, marker16):
	if length < fix_limit:
		out.put_u8(fix_marker | length)
	else:
		out.put_u8(marker16)
		out.put_u16(length)


static func _write_integer(out, value):
	if writes_wide:
		_write_bytes(out, 0xd3 if value < 0 else 0xcf, value, 8)
		return
	if value >= -32 and value <= 127:
		out.put_8(value)
		return
	for width in [1, 2, 4]:
		var half = 1 << (8 * width - 1)
		var rank = width >> 1
		if value >= -half and (value < half or (has_sign_bug and value == half)):
			_write_bytes(out, 0xd0 + rank, value, width)
			return
		if value >= 0 and value < 2 * half:
			_write_bytes(out, 0xcc + rank, value, width)
			return
	_write_bytes(out, 0xd3, value, 8)


static func _write_bytes(out, marker, value, width):
	out.put_u8(marker)
	out.call("put_%d" % (8 * width), value)


static func _read(source):
	var marker = source.get_u8()
	if marker < 0x80:
		return marker
	if marker >= 0xe0:
		return marker - 0x100
	if marker < 0x90 or marker == 0xde:
		var map = {}
		for _entry in range(source.get_u16() if marker == 0xde else marker & 0x0f):
			var key = _read(source)
			map[key] = _read(source)
		return map
	if marker < 0xa0 or marker == 0xdc:
		var list = []
		for _item in range(source.get_u16() if marker == 0xdc else marker & 0x0f):
			list.append(_read(source))
		return list
	if marker < 0xc0:
		return source.get_utf8_string(marker & 0x1f)
	match marker:
		0xc2, 0xc3:
			return marker == 0xc3
		0xca:
			return source.get_float()
		0xcb:
			return source.get_double()
		0xcc:
			return source.get_u8()
		0xcd:
			return source.get_u16()
		0xce:
			return source.get_u32()
		0xd0:
			return source.get_8()
		0xd1:
			return source.get_16()
		0xd2:
			return source.get_32()
		0xcf, 0xd3:
			return source.get_64()
		0xd9:
			return source.get_utf8_string(source.get_u8())
		0xda:
			return source.get_utf8_string(source.get_u16())
	return null
