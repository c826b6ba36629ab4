package spool

import "encoding/binary"

// AppendField appends one field of a value, for Fields to read back.
func AppendField(value []byte, field string) []byte {
	return append(binary.AppendUvarint(value, uint64(len(field))), field...)
}

// Fields reads what AppendField wrote. The fields share its memory.
type Fields string

// Next takes off the first field.
func (f *Fields) Next() string {
	size, n := binary.Uvarint([]byte((*f)[:min(len(*f), binary.MaxVarintLen64)]))
	field := (*f)[n : n+int(size)]
	*f = (*f)[n+int(size):]
	return string(field)
}
