<%@ page contentType="text/plain" %>
<%! static final byte[] BALLAST = new byte[1 << 20]; %>
<% session.setAttribute("page", this); %>
${[1, 2, 3].stream().map(n -> n * param.n).sum()} <%= BALLAST.length %> VERSION
