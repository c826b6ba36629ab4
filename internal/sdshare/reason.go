package sdshare

// ReasonHeader says why an entry was refused, since the body may hold only its id.
const ReasonHeader = "Sdgate-Reason"
