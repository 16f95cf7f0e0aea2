// Prints what a URL holds, after listing the network interfaces as servers do at start.
// A second argument is the Authorization header.
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.URI;

public class Fetch {
    public static void main(String[] arguments) throws Exception {
        if (NetworkInterface.getByName("near") == null || InetAddress.getByName("localhost") == null)
            throw new IllegalStateException("no interface");
        var connection = URI.create(arguments[0]).toURL().openConnection();
        if (arguments.length > 1)
            connection.setRequestProperty("Authorization", arguments[1]);
        connection.getInputStream().transferTo(System.out);
    }
}
